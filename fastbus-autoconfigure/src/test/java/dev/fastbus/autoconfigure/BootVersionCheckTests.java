package dev.fastbus.autoconfigure;

import org.junit.jupiter.api.Test;

import org.springframework.boot.SpringApplication;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatNoException;

class BootVersionCheckTests {

	@Test
	void everyApplicationIsChecked() {
		assertThat(new SpringApplication().getInitializers()).first().isInstanceOf(BootVersionCheck.class);
	}

	@Test
	void onlyAnOlderBootIsRefused() {
		assertThatIllegalStateException().isThrownBy(() -> BootVersionCheck.check("3.5.16"))
			.withMessage("fastbus needs Spring Boot 4, but this application runs on 3.5.16.");
		assertThatNoException().isThrownBy(() -> BootVersionCheck.check("4.0.0-M1"));
		assertThatNoException().isThrownBy(() -> BootVersionCheck.check("10.1.0"));
	}

}
