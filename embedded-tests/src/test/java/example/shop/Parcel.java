package example.shop;

import jakarta.persistence.Entity;
import jakarta.persistence.GeneratedValue;
import jakarta.persistence.Id;

@Entity(name = "Parcel")
class Parcel {

	@Id
	@GeneratedValue
	Long id;

	String label;

}
