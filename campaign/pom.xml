<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
		xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
	<modelVersion>4.0.0</modelVersion>

	<parent>
		<groupId>dev.fastbus</groupId>
		<artifactId>fastbus-parent</artifactId>
		<version>0.2.0</version>
	</parent>

	<artifactId>campaign</artifactId>
	<name>campaign</name>
	<description>Runs several applications through random faults and checks the promise. Never published.</description>

	<dependencies>
		<dependency>
			<groupId>dev.fastbus</groupId>
			<artifactId>fastbus-starter</artifactId>
		</dependency>
		<dependency>
			<groupId>dev.fastbus</groupId>
			<artifactId>fastbus-jetstream</artifactId>
		</dependency>
		<dependency>
			<groupId>dev.fastbus</groupId>
			<artifactId>fastbus-testbed</artifactId>
		</dependency>
		<dependency>
			<groupId>dev.fastbus</groupId>
			<artifactId>fastbus-mysql</artifactId>
		</dependency>
		<dependency>
			<groupId>org.mariadb.jdbc</groupId>
			<artifactId>mariadb-java-client</artifactId>
			<scope>runtime</scope>
		</dependency>

		<dependency>
			<groupId>org.junit.jupiter</groupId>
			<artifactId>junit-jupiter</artifactId>
			<scope>test</scope>
		</dependency>
		<dependency>
			<groupId>org.assertj</groupId>
			<artifactId>assertj-core</artifactId>
			<scope>test</scope>
		</dependency>
	</dependencies>

	<profiles>
		<profile>
			<!-- For the run script. -->
			<id>campaign-classpath</id>
			<build>
				<plugins>
					<plugin>
						<artifactId>maven-dependency-plugin</artifactId>
						<version>3.9.0</version>
						<executions>
							<execution>
								<phase>compile</phase>
								<goals>
									<goal>build-classpath</goal>
								</goals>
								<configuration>
									<includeScope>runtime</includeScope>
									<outputFile>${project.build.directory}/classpath</outputFile>
								</configuration>
							</execution>
						</executions>
					</plugin>
				</plugins>
			</build>
		</profile>
	</profiles>
</project>
