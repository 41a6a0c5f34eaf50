"""Where each device has been, in the state folder."""
