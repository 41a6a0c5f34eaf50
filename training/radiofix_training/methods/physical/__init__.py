"""A model with little or no survey: receivers' places, and gains and path loss learnt from the traffic."""
