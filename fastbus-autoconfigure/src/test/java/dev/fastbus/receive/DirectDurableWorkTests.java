package dev.fastbus.receive;

class DirectDurableWorkTests extends SharedWorkContract {

}
