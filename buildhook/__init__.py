"""Build-time code: fills `spvbuild/_bundled` with native libraries and generated tables."""
