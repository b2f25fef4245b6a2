<configuration>
	<appender name="console" class="ch.qos.logback.core.ConsoleAppender">
		<target>System.err</target>
		<encoder>
			<pattern>%level %logger{0}: %msg%n</pattern>
		</encoder>
	</appender>
	<logger name="redis.clients" level="ERROR"/>
	<root level="WARN">
		<appender-ref ref="console"/>
	</root>
</configuration>
