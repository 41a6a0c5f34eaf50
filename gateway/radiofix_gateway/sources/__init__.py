"""Where frames come from: brokers, serial ports and the mDot emulator."""
