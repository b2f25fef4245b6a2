package dev.fastbus.receive;

import org.junit.jupiter.api.Tag;

@Tag("storage")
class DirectReceivingTests extends ReceivingContract {

}
