"""What a model file says about itself. docs/model-file.md describes each field."""

from typing import Annotated, Literal

import msgspec

from radiofix_edge.frame import Truth
from radiofix_edge.site import Site

FORMAT_VERSION = 3
PHYSICAL = "physical"  # the method of a model that `train` makes of traffic

# Far beyond any fitted value, and near enough that no square overflows.
Number = Annotated[float, msgspec.Meta(ge=-1e9, le=1e9)]
Positive = Annotated[float, msgspec.Meta(ge=1e-9, le=1e9)]


class Receiver(msgspec.Struct, frozen=True, omit_defaults=True):
    name: str
    share: Number  # of surveyed frames that it is in
    network: str | None = None
    place: Truth | None = None  # where it was said to stand
    distrusted: bool = False  # what it hears contradicts that place
    reported: tuple[Number, Number] | None = None  # the latitude and longitude that its uplinks gave


class Scale(msgspec.Struct, frozen=True):
    """The levels, in dBm, that one network's inputs of 0 and 1 stand for."""

    network: str | None
    low: Number
    high: Number


class Window(msgspec.Struct, frozen=True):
    """How many of a device's frames a recurrent network reads."""

    frames: int
    max_gap: float  # seconds; an earlier frame is not read across a longer silence


class Inputs(msgspec.Struct, frozen=True):
    receivers: tuple[Receiver, ...]
    scales: tuple[Scale, ...]
    channels: tuple[str, ...] = ("level",)  # names in `features.CHANNELS`
    knots: Annotated[int, msgspec.Meta(ge=1, le=1000)] = 2  # inputs per receiver in a binned channel
    window: Window | None = None
    aliases: dict[str, str] = {}  # a new receiver's name to the surveyed one it stands for


class Radius(msgspec.Struct, frozen=True):
    """A radius is the posterior's spread times the factor, plus the pad in metres."""

    factor: Number = 1.0
    pad: Number = 0.0


class Motion(msgspec.Struct, frozen=True, kw_only=True):
    """How devices move, and how far a fix may be trusted beside the ones before it."""

    speed: Number  # metres a second, root mean square
    heading_time: Positive  # seconds for which a velocity lasts
    noise_share: Number  # a fix's variance is this much of radius68 squared,
    noise_floor: Number  # plus the square of these metres
    lead: Number  # seconds by which fixes lag behind the device
    gate: Positive  # standard deviations at which the track gives way to a fix
    persistence68: Number = 1.0  # scales how alike successive errors seem, for each radius
    persistence95: Number = 1.0


class Area(msgspec.Struct, frozen=True, kw_only=True):
    """The physical map of all the ground that the receivers hear."""

    surveyed: Annotated[int, msgspec.Meta(ge=1)]  # how many of its first places are on surveyed ground
    uses_snr: bool  # its levels are the signal's own power, without the noise
    spreading_factor: Number | None = None  # the mean of the survey
    scatter_inside: Positive  # dB, of levels about the map
    scatter_outside: Positive
    # The log-odds of being outside, from the two signs: a weight for each, and a constant.
    odds: tuple[Number, Number, Number] = (2.0, 1.0, -3.0)
    # The shift that a frame at full power seems to have, and the share of a change of power that shows in it.
    power_response: tuple[Number, Positive] = (0.0, 1.0)
    radius68: Radius = Radius()  # of a position outside
    radius95: Radius = Radius()


class Errors(msgspec.Struct, frozen=True):
    """Distances from the truth, in metres."""

    frames: int
    mean: float
    median: float
    p75: float
    p90: float
    p95: float


class Validation(msgspec.Struct, frozen=True):
    split: str  # how the frames were held out, in words
    errors: Errors  # without tracking; each place counts once
    float_mean: float  # the mean error before quantisation
    tracked_mean: float | None = None  # where the held-out frames had moving tracks
    places: int | None = None  # that `errors` rests on
    centre_mean: float | None = None  # of always answering the survey's centre
    frame_mean: float | None = None  # where each frame counts, also those of a place that was surveyed


class FittedTo(msgspec.Struct, frozen=True):
    """The frames with a true position that training was given."""

    frames: int
    newest: float | None  # the last one's time


class Manifest(msgspec.Struct, frozen=True, kw_only=True):
    method: str
    site: Site
    inputs: Inputs
    centre: tuple[Number, Number]  # anchors and outputs count from this x and y, to keep float32 exact
    output: Literal["scores", "point"] = "scores"  # a log-probability per anchor, or x, y, z and floor index
    softness: Positive = 1.0  # metres; nearer places are averaged, farther ones outvoted
    neighbours_share: Annotated[float, msgspec.Meta(ge=0, le=1)] = 0.0  # of the way to their opinion
    radius68: Radius = Radius()
    radius95: Radius = Radius()
    motion: Motion | None = None
    learns_offsets: bool = False
    offset_threshold: float = 3.3  # dB; devices like the survey's seem to have offsets up to this
    # A stranger frame teaches no offset, and without `area` gets no fix.
    strangeness_limit: float | None = None
    area: Area | None = None
    power: Number | None = None  # dBm at which the survey was sent, where it says
    averages_standing: bool = False
    validation: Validation | None = None
    fitted_to: FittedTo | None = None
