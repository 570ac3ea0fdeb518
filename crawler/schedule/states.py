"""The states of a host that is in memory, and all the ways between them. Only the scheduler takes those."""

from enum import Enum, auto


class HostState(Enum):
    ARRIVING = auto()  # claimed, but only a committed claim makes it wait its gap after a kill
    ACTIVE = auto()  # takes turns, as its gap, its pauses and its visit windows allow
    IN_LINE = auto()  # due, but its server or its domain has all the load that it may get
    LOOKING_UP = auto()
    READING_ROBOTS = auto()  # until the answer is saved, since it may change the rules
    LEAVING = auto()  # starts no turn, to make way for others
    LEFT = auto()


class Event(Enum):
    CLAIM_SAVED = auto()
    SERVER_BUSY = auto()
    SERVER_FREE = auto()
    NEEDS_ADDRESS = auto()
    LOOKED_UP = auto()
    NEEDS_ROBOTS = auto()
    ROBOTS_DONE = auto()
    MAKE_WAY = auto()
    RELEASED = auto()


TRANSITIONS = {
    HostState.ARRIVING: {Event.CLAIM_SAVED: HostState.ACTIVE},
    HostState.ACTIVE: {
        Event.SERVER_BUSY: HostState.IN_LINE,
        Event.NEEDS_ADDRESS: HostState.LOOKING_UP,
        Event.NEEDS_ROBOTS: HostState.READING_ROBOTS,
        Event.MAKE_WAY: HostState.LEAVING,
        Event.RELEASED: HostState.LEFT,
    },
    HostState.IN_LINE: {Event.SERVER_FREE: HostState.ACTIVE, Event.MAKE_WAY: HostState.LEAVING},
    # With no address a robots.txt has failed, and that is saved like any answer.
    HostState.LOOKING_UP: {Event.LOOKED_UP: HostState.ACTIVE, Event.ROBOTS_DONE: HostState.ACTIVE},
    HostState.READING_ROBOTS: {Event.ROBOTS_DONE: HostState.ACTIVE},
    HostState.LEAVING: {Event.RELEASED: HostState.LEFT},
}
