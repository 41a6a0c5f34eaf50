"""What an mDot says on its command port, written from the firmware's source and not from a capture."""

import random
from collections import deque
from dataclasses import dataclass, field
from statistics import fmean

_CR, _LF = b"\r\n"
_MAX_COMMAND = 600  # bytes; AT+SEND with a full payload in hex is the longest
_NOISE_FLOOR = -117  # dBm at 125 kHz
_DEMODULATION_FLOOR = -20  # dB of SNR at SF12


class _RefusedError(Exception):
    """The reason that the firmware prints before ERROR."""


@dataclass
class EmulatedMdot:
    """An mDot with AT firmware or, given `survey_file`, an mDot Box in Configuration mode."""

    device: str = "02cc0000000000ee"
    uplink: float = -80.0  # dBm at the gateway
    downlink: float = -75.0  # dBm at the dot
    fading: float = 2.0  # dB, the standard deviation of each level
    loss: float = 0.0  # the share of transmissions that get no answer
    duty_wait: float = 0.0  # seconds of silence that each transmission imposes
    answers_ping: bool = True  # only MultiTech's network server does
    survey_file: bytes | None = None
    seed: int = 0
    _line: bytearray = field(default_factory=bytearray, init=False)
    _echo: bool = field(default=True, init=False)
    _sent: int = field(default=0, init=False)
    _free_at: float = field(default=0.0, init=False)
    _heard: deque[tuple[int, float]] = field(default_factory=lambda: deque(maxlen=100), init=False)

    def __post_init__(self) -> None:
        self._random = random.Random(self.seed)

    def feed(self, data: bytes, now: float) -> tuple[bytes, list[str]]:
        """What the dot writes back, and a note on each command that it completed."""
        output, notes = bytearray(), []
        for byte in data:
            if byte not in (_CR, _LF):
                if len(self._line) < _MAX_COMMAND:
                    self._line.append(byte)
                if self._echo:
                    output.append(byte)
                continue
            command = self._line.decode("ascii", "replace").strip()
            self._line.clear()
            output += b"\r\r\n"
            if command:
                try:
                    lines = [*self._execute(command.upper(), now), "", "OK"]
                except _RefusedError as refusal:
                    lines = [str(refusal), "", "ERROR"]
                output += "".join(f"{line}\r\n" for line in lines).encode()
                notes.append(f"{command!r} -> {lines[0] or lines[-1]}")
        return bytes(output), notes

    def _execute(self, command: str, now: float) -> list[str]:
        if command == "AT":
            return []
        if self.survey_file is not None:
            if command != "AT+GSDF":
                raise _RefusedError("Command not found!")
            if not self.survey_file:
                raise _RefusedError("Failed to open file")
            return self.survey_file.decode(errors="replace").splitlines()
        match command.replace(" ", "=", 1).partition("=")[0]:
            case "ATE0" | "ATE1":
                self._echo = command == "ATE1"
                return []
            case "AT+DI" | "AT+DI?":
                return [bytes.fromhex(self.device).hex("-")]
            case "AT+NJS" | "AT+NJS?":
                return ["1"]
            case "AT+JOIN":
                return ["Successfully joined network"]
            case "AT+ULC":
                return [str(self._sent)]
            case "AT+TXN" | "AT+TXN?":
                return [str(max(0, round((self._free_at - now) * 1000)))]
            case "AT+SEND":
                self._transmit(now)
                return []
            case "AT+PING":
                rssi, snr = self._exchange(now, self.answers_ping, "Ping failed")
                return [f"{rssi},{_tenths(snr)}"]
            case "AT+NLC":
                _, snr = self._exchange(now, True, "No response from network link check")
                return [f"{max(0, round(snr - _DEMODULATION_FLOOR))},1"]
            case "AT+RSSI" | "AT+RSSI?":
                return [", ".join(str(round(value)) for value in self._statistics(0))]
            case "AT+SNR" | "AT+SNR?":
                return [", ".join(_tenths(value) for value in self._statistics(1))]
        raise _RefusedError("Command not found!")

    def _transmit(self, now: float) -> None:
        if now < self._free_at:
            raise _RefusedError("No free channel")
        self._sent += 1
        self._free_at = now + self.duty_wait

    def _exchange(self, now: float, answered: bool, failure: str) -> tuple[int, float]:
        """The uplink's level and SNR. Only an answered uplink changes what AT+RSSI repeats."""
        self._transmit(now)
        if not answered or self._random.random() < self.loss:
            raise _RefusedError(failure)
        self._heard.append(self._link(self.downlink))
        return self._link(self.uplink)

    def _link(self, mean: float) -> tuple[int, float]:
        rssi = round(self._random.gauss(mean, self.fading))
        return rssi, min(9.5, rssi - _NOISE_FLOOR)

    def _statistics(self, column: int) -> tuple[float, ...]:
        if not self._heard:
            raise _RefusedError("No data")
        values = [link[column] for link in self._heard]
        return values[-1], min(values), max(values), fmean(values)


def _tenths(snr: float) -> str:
    """The firmware loses the sign between -1 and 0."""
    return f"{abs(snr) if -1 < snr < 0 else snr:.1f}"
