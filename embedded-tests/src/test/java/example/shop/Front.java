package example.shop;

import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RestController;

@RestController
class Front {

	@GetMapping("/")
	String greet() {
		return "open";
	}

}
