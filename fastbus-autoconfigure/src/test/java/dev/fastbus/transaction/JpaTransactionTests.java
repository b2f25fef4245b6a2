package dev.fastbus.transaction;

import dev.fastbus.DeliveryMode;
import dev.fastbus.TestInstance;
import jakarta.persistence.Entity;
import jakarta.persistence.EntityManagerFactory;
import jakarta.persistence.Id;
import jakarta.persistence.Table;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

import org.springframework.boot.hibernate.autoconfigure.HibernateJpaAutoConfiguration;
import org.springframework.orm.jpa.JpaTransactionManager;
import org.springframework.orm.jpa.SharedEntityManagerCreator;
import org.springframework.orm.jpa.persistenceunit.PersistenceManagedTypes;
import org.springframework.transaction.PlatformTransactionManager;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatRuntimeException;

class JpaTransactionTests extends TransactionContract {

	@Override
	TestInstance.Builder configure(TestInstance.Builder builder) {
		return builder.withAutoConfiguration(HibernateJpaAutoConfiguration.class)
			.withBean("managedTypes", PersistenceManagedTypes.class, PersistenceManagedTypes.of(Note.class.getName()));
	}

	@ParameterizedTest
	@MethodSource("modes")
	void flushAtTheCommitDecides(DeliveryMode mode) {
		assertThat(this.app.bean(PlatformTransactionManager.class)).isInstanceOf(JpaTransactionManager.class);

		persistAndSend(mode, "fine");
		assertThatRuntimeException().isThrownBy(() -> persistAndSend(mode, "text cannot hold \0"));

		assertThat(rows("note")).isOne();
		assertThat(stored()).containsExactly("fine");
	}

	private void persistAndSend(DeliveryMode mode, String text) {
		transaction().executeWithoutResult((status) -> {
			Note note = new Note();
			note.text = text;
			SharedEntityManagerCreator.createSharedEntityManager(this.app.bean(EntityManagerFactory.class))
				.persist(note);
			send(mode, text);
		});
	}

	@Entity
	@Table(name = "note")
	static class Note {

		@Id
		String text;

	}

}
