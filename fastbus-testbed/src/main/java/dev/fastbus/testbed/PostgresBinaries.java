package dev.fastbus.testbed;

import java.io.ByteArrayInputStream;
import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Objects;
import java.util.zip.CRC32;

import org.tukaani.xz.XZInputStream;

/** A directory of PostgreSQL programs, installed or unpacked from the class path. */
record PostgresBinaries(Path bin) {

	static PostgresBinaries locate() {
		String installed = System.getProperty("fastbus.postgres.bin", System.getenv("FASTBUS_POSTGRES_BIN"));
		if (installed == null || installed.isBlank()) {
			return new PostgresBinaries(unpack().resolve("bin"));
		}
		PostgresBinaries binaries = new PostgresBinaries(Path.of(installed).toAbsolutePath());
		if (!binaries.has("postgres")) {
			throw new IllegalStateException("fastbus.postgres.bin names " + installed + ", which holds no postgres");
		}
		return binaries;
	}

	boolean has(String program) {
		return Files.isExecutable(this.bin.resolve(program));
	}

	String program(String name) {
		return this.bin.resolve(name).toString();
	}

	/**
	 * Makes a new cluster by copying a cached one, which is several times quicker than
	 * initdb.
	 */
	void initialize(Path data) {
		String postgres = program("postgres");
		String key = Integer.toHexString(Objects.hash(postgres, new File(postgres).lastModified()));
		Path template = Cache.directory("cluster-" + key,
				(directory) -> Commands.run(Commands.unprivileged(program("initdb"),
						"--pgdata=" + Commands.handOver(directory), "--username=" + PostgresServer.SUPERUSER,
						"--auth=trust", "--encoding=UTF8", "--locale=C", "--no-sync")));
		Commands.run("cp", "-Rp", template.toString(), data.toString());
	}

	private static Path unpack() {
		byte[] archive = archive();
		CRC32 checksum = new CRC32();
		checksum.update(archive);
		return Cache.directory("binaries-" + Long.toHexString(checksum.getValue()), (directory) -> {
			Path tar = directory.resolve("postgres.tar");
			// Decompressed here because tar needs the xz program, which small images
			// lack.
			try (InputStream in = new XZInputStream(new ByteArrayInputStream(archive))) {
				Files.copy(in, tar);
			}
			Commands.run("tar", "--no-same-owner", "-xf", tar.toString(), "-C", directory.toString());
			Files.delete(tar);
			Commands.run("chmod", "-R", "a+rX", directory.toString());
		});
	}

	private static byte[] archive() {
		boolean mac = System.getProperty("os.name").startsWith("Mac");
		boolean arm = System.getProperty("os.arch").equals("aarch64");
		String name = "/postgres-" + (mac ? "darwin-" : "linux-") + ((arm && !mac) ? "arm_64" : "x86_64") + ".txz";
		try (InputStream in = PostgresBinaries.class.getResourceAsStream(name)) {
			if (in == null) {
				throw new IllegalStateException("The class path has no " + name
						+ ". Set fastbus.postgres.bin to the bin directory of an installed PostgreSQL.");
			}
			return in.readAllBytes();
		}
		catch (IOException ex) {
			throw new UncheckedIOException(ex);
		}
	}
}
