"""Copying the survey file off an mDot Box. The command that deletes it is never sent."""

import serial

from radiofix_edge.errors import InputError
from radiofix_edge.mdot.box import SurveyDownload

_SILENCE = 5.0  # seconds without a byte that end the wait


def fetch_survey(name: str, baud: int) -> bytes:
    download = SurveyDownload()
    with serial.Serial(name, baud, timeout=_SILENCE, exclusive=True) as port:
        port.write(download.REQUEST)
        try:
            while data := port.read(port.in_waiting or 1):
                if survey := download.feed(data):
                    return survey
        except InputError as error:
            raise InputError(f"{name}: {error}") from None
    raise InputError(f"{name}: no complete answer; put the Box in Configuration mode and use its debug port")
