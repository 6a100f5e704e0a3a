"""Every statistical constant of the default method, with its reason."""

from dataclasses import dataclass, field

from erstwhile.records.fields import Kind

# Decisions. A weight is a log of odds.
THRESHOLD = 0.5
"""A link must be likelier than not, which makes the fewest errors of both kinds."""
TREE_THRESHOLD = 0.9
"""A wrong merge in a family tree costs more than a missed one."""
SURE = 7.0
"""Records that are joined above this weight move between people together."""
WORTH_MERGING, WORTH_RESOLVING, NEGLIGIBLE = -3.0, -6.0, -8.0
"""The least weights at which a pair is tried as a merge, kept as a rival, and counted at all."""
UNLIKE_LATER = 8.0
"""Pairs of unlike given names or births wait this long, so that people are whole when they meet."""
MARGIN = 4.0
"""How much better a change may turn out, against whole people, than its pair suggests."""

# What the priors are worth. They carry a tiny table, and vanish in a large one.
PRIOR_LINKS = 30.0
"""For a field's noise."""
PRIOR_PEOPLE = 20.0
"""For who tends to stay and to arrive."""
PRIOR_EVENTS = 5.0
"""For what is seldom seen: a return to an old value, or a change at one sex and age."""
PRIOR_RATE_LINKS = 0.3
"""For a rate of links, which may be anything from none to nearly all."""
UNSEEN_PEOPLE = 300
"""For the share of people who have a value."""
LEAST_POPULATION = 1_500
"""A table is drawn from at least so many people, so a few rows need not be of one person."""
REPEATS = 0.01
"""Until the table shows otherwise, one source and date repeats a person this much less often than
another date does."""
SELDOM = 0.3
"""With far fewer repeats than this for each other link, repeats are held to be near copies."""
UNKNOWN_GAP = 2.0
"""The years between two records, if one has no date."""

# Profiles
OUTVOTED = 2.0
"""In a field with one true value, a value's weight is this power of its rows."""
ATTESTED = 2.5
"""Values that differ on n rows of each side lose this power of n: rows are copied from each other,
so they are not n separate witnesses."""
SLIPS = 0.05
"""So many of a frequent person's rows may be misspelt alike, and attest to no one else."""
RESPELT = 0.4
"""The part of that power which is paid where one spelling follows another in time."""
DECISIVE = 0.2
"""Once equal values have this much of two profiles' weight, near ones add next to nothing."""
MOST_COPIES = 5
"""Identical rows of one date support each other, up to so many. More may be a common name."""

# Relatives
NAMESAKES = 0.05
"""The chance that a relative of another generation has the same given name."""
SAME_NAME_IN_FAMILY = 0.03
"""Within one generation, relatives share a given name this much less often than strangers do."""
MOST_SHARED = 0.99
"""Some relatives always live elsewhere."""
SHARED_SERIALS = 0.001
"""An author gives each person a number of their own, unlike an e-mail address."""
LISTED_TWICE = 0.003
"""A factor of the prior within one household, where no birth can tell a son from his father."""
NAMELESS = 10.0
"""Divides the odds where neither a given name nor a birth can pick one member of a family."""

# Columns
USEFUL_COLUMNS = 3
"""So many columns of unknown meaning are expected to be evidence, however many there are."""
MOST_COLUMNS = 24
"""Only the best so many are used, since the rest add more dependence than evidence."""
LEAST_PERSISTENCE = 0.03
"""A column that stays with people less often than this is noise."""
LASTING_HOUSEHOLDS = 0.001
"""The prior chance that household numbers carry over between dates."""
LEAST_GAIN, FOLLOWING_GAIN = 0.01, 0.3
"""The gain in log likelihood a person at which one field's values are counted within another's,
and at which its changes depend on the other's too."""

# Learning
SAMPLE_SIZE = 40_000
"""More records change no figure."""
TURNS, ROUNDS = 2, 4
"""How often the sample's people are found anew, and the rounds of learning after each."""
CAUTION = 1.0
"""Taken off each weight in the first turn, before the table's noise is known."""
CONVINCING = 2.0
"""The weight that the other fields must give a step before it teaches much about a field."""
LEAST_RELATIVE = 0.02
"""The least odds of relatives at which a pair is learned from."""
BENEFIT, RELATIVES_WORTH = 3.0, 0.05
"""Blocking is judged before learning, so each pair gets this much more weight, and a pair of
relatives counts for this much of a match."""
LEAST_YIELD = 0.0003
"""Candidates of a pattern with fewer matches than this are not worth weighing."""

# The check
SLOPE_SPREAD, SHIFT_SPREAD = 0.2, 1.0
"""The standard deviations of the prior belief that the weights are right as they are."""
RELIABLE = 0.05
"""A field can check the others where its own odds of change are below this."""
CHECKED_STEPS = 300
"""A band of weights counts for no more steps than this, since no curve is exact."""
CHECKED_UP_TO = 8.0
"""Above this weight, strangers are too few to show the slope."""
WORST_FIELD = 8
"""Each field's result counts by this power of the false links that it shows."""
LEAST_CHECKED = 50
"""With fewer steps checked, no share of false links is claimed."""

# The m probabilities of inexact levels, roughly as in hand-kept registers.
_NAME = {
    "typo": 0.02, "variant": 0.01, "shortened": 0.004, "contained": 0.005, "similar": 0.008,
    "overlapping": 0.001, "loose": 0.002, "misplaced": 0.004, "nickname": 0.0005,
    "initial": 0.001, "both_initials": 0.0002, "misplaced_initial": 0.001,
}  # fmt: skip
_TEXT = {
    "typo": 0.01, "variant": 0.01, "shortened": 0.005, "contained": 0.01, "similar": 0.004,
    "overlapping": 0.004, "loose": 0.002, "initial": 0.0002, "both_initials": 0.0002,
}  # fmt: skip
_RELATIVE = _TEXT | {"contained": 0.15, "overlapping": 0.1, "nickname": 0.01}
_YEAR = {
    "later_1": 0.05, "earlier_1": 0.05, "later_2": 0.01, "earlier_2": 0.01, "later_4": 0.004,
    "earlier_4": 0.004, "later_7": 0.001, "earlier_7": 0.001, "wrong_digit": 0.002,
    "within_12_years": 0.001,
}  # fmt: skip


@dataclass(frozen=True)
class Prior:
    share: float
    """The share of people who have any one value."""
    error: float
    """The odds of an unrelated value at no gap."""
    drift: float = 0.0
    """The further odds for each year."""
    m: dict[str, float] = field(default_factory=dict)
    """The chance of each inexact level when the value has not changed."""
    shared: float = 0.0
    """The chance that a relative has the same value."""
    most_error: float = 1000.0
    """Learning stops here, lest "the same person" come to mean "a relative"."""
    most_drift: float = 1000.0
    """The same for drift."""
    memory: float = 0.8
    """The weight of a person's other values, against the one nearest in time."""
    is_fixed: bool = False
    """Whether a person has one true value."""


PRIORS = {
    Kind.SEX: Prior(0.5, 0.005, most_error=0.02, is_fixed=True),
    Kind.YEAR: Prior(0.015, 0.004, m=_YEAR, shared=0.03, most_error=0.03, is_fixed=True),
    Kind.MONTH: Prior(1 / 12, 0.02, m={"misplaced": 0.005}, is_fixed=True),
    Kind.DAY: Prior(1 / 30, 0.03, is_fixed=True),
    Kind.GIVEN: Prior(
        0.003,
        0.004,
        m=_NAME | {"nickname": 0.03, "initial": 0.01, "shortened": 0.01},
        most_error=0.005,
        is_fixed=True,
    ),
    Kind.MIDDLE: Prior(
        0.003,
        0.04,
        0.001,
        _NAME | {"nickname": 0.004, "initial": 0.1, "both_initials": 0.1, "contained": 0.02},
        shared=0.2,
    ),
    Kind.FURTHER: Prior(0.003, 0.04, 0.001, _NAME | {"initial": 0.1, "contained": 0.05}, 0.5),
    Kind.NAME_LENGTH: Prior(0.5, 0.5),
    Kind.FAMILY: Prior(
        0.0005,
        0.01,
        0.004,
        _NAME | {"misplaced": 0.01},
        0.8,
        most_error=0.08,
        most_drift=0.015,
        memory=0.4,
    ),
    Kind.SUFFIX: Prior(0.02, 0.003, m={"initial": 0.01}, is_fixed=True),
    Kind.ALIAS: Prior(0.002, 0.2, 0.01, _TEXT | {"contained": 0.1, "overlapping": 0.05}, 0.02),
    Kind.REGION: Prior(0.03, 0.15, 0.03, _TEXT, 0.95, memory=0.2),
    Kind.POSTCODE: Prior(0.01, 0.2, 0.04, _TEXT, 0.95, memory=0.2),
    Kind.STREET: Prior(0.00002, 0.35, 0.1, _TEXT, 0.95, memory=0.2),
    Kind.UNIT: Prior(0.02, 0.35, 0.1, shared=0.95, memory=0.2),
    Kind.ORIGIN: Prior(0.02, 0.1, m=_TEXT, shared=0.6),
    Kind.EVENT: Prior(
        0.0003, 0.03, m={"contained": 0.15, "overlapping": 0.1, "similar": 0.01}, shared=0.03
    ),
    Kind.PARENT: Prior(0.005, 0.03, m=_RELATIVE, shared=0.8),
    Kind.RELATIVE: Prior(0.002, 0.15, m=_RELATIVE, shared=0.1),
    Kind.MATCHED: Prior(0.0005, 0.15, shared=0.4),
    Kind.IDENTIFIER: Prior(0.000001, 0.1, 0.005, {"typo": 0.005, "variant": 0.005}, 0.05),
    Kind.OTHER: Prior(0.1, 0.5, 0.03, _TEXT, 0.3, memory=0.4),
    Kind.HOUSEMATES: Prior(1.0, 0.1, 0.05, shared=0.8, memory=0.2),
}
