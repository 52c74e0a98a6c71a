"""Locating a subject from calibrated cameras: input readers, outlier rejection and filtering."""
