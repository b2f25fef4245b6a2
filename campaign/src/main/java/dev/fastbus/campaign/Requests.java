package dev.fastbus.campaign;

import java.util.List;
import java.util.Random;
import java.util.function.Function;

import dev.fastbus.testbed.Partway;

/**
 * How a fault finds a store's requests on a link.
 *
 * @param append marks the request that appends a batch
 * @param fence marks a fence
 * @param read marks a read of the log
 * @param others marks of the requests other than appends, in proportion
 * @param somePoint chooses where to break a request off
 */
record Requests(String append, String fence, String read, List<String> others, Function<Random, Partway> somePoint) {

}
