"""What each source of evidence is taken to be worth before a survey says otherwise."""

Source = tuple[str, int]  # a kind of evidence, and the layer of the radio map that it is of

NO_LAYER = 0
EXEMPLARS: Source = "exemplars", NO_LAYER

_USUAL_LINKS = 5  # a frame; more of them share their errors, so each counts for less
_OF_THE_FRAME = ("visits", "own visits", "relative", "shape", "kriged relative", "kriged shape", "exemplars")
_WEIGHTS: dict[Source, float] = {
    ("share", 0): 0.4,
    ("path", 0): 0.25,
    ("share", 1): 0.1,
    ("visits", 1): 0.3,
    ("square", 1): 0.1,
    ("fade", 1): 0.1,
    ("heard loudly", 2): 0.15,
    ("shape", 2): 0.1,
    ("silence", 3): 0.3,
    ("share", 4): 0.2,
    ("visits", 4): 0.35,
    ("own visits", NO_LAYER): 0.3,
    ("shape", 4): 0.1,
    ("level", 4): 0.2,
    ("loud level", 4): 0.4,
    ("density", 4): 0.2,
    ("loud density", 4): 0.5,
    ("kriged relative", NO_LAYER): 0.03,
    ("kriged shape", NO_LAYER): 0.05,
    EXEMPLARS: 0.6,
}


def usual_weight(source: Source, links: float) -> float:
    """On a site whose frames have that many links."""
    return _WEIGHTS.get(source, 0.0) * (1 if source[0] in _OF_THE_FRAME else (links / _USUAL_LINKS) ** -0.5)
