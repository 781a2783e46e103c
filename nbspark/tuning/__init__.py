"""What is learnt from held-out documents: settings, calibration, thresholds and refinement."""
