"""What each receiver hears where: anchors, propagation and smoothing."""
