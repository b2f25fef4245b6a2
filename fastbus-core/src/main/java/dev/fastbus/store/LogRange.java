package dev.fastbus.store;

import dev.fastbus.Position;

/**
 * What a log retains: the entries after the floor, through the head. They are equal when
 * it is empty.
 *
 * @param floor the last entry trimmed; in a new log, sequence 0 with a random batch id
 * @param head the last entry stored
 */
public record LogRange(Position floor, Position head) {
}
