package dev.fastbus.autoconfigure;

import org.springframework.boot.autoconfigure.AutoConfiguration;

/**
 * Does nothing. Applications that make a second bus in a context of its own import it by
 * name.
 *
 * @deprecated declare a bus under {@code fastbus.buses}; {@link FastbusAutoConfiguration}
 * alone makes a whole one
 */
@Deprecated(since = "0.2.0")
@AutoConfiguration
public final class FastbusSpoolAutoConfiguration {

}
