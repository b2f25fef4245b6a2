package example.shop;

import java.util.concurrent.atomic.AtomicBoolean;

import dev.fastbus.BroadcastListener;
import jakarta.persistence.EntityManager;

import org.springframework.stereotype.Component;

/** Needs a transaction, both to write and to have a failed write undone. */
@Component
class Packer {

	final AtomicBoolean jammed = new AtomicBoolean();

	private final EntityManager entities;

	Packer(EntityManager entities) {
		this.entities = entities;
	}

	@BroadcastListener(value = "orders.*", durable = "packer")
	void pack(String label) {
		Parcel parcel = new Parcel();
		parcel.label = label;
		this.entities.persist(parcel);
		this.entities.flush();
		if (this.jammed.getAndSet(false)) {
			throw new IllegalStateException("Jammed");
		}
	}

}
