"""The recipe runner and spvbuild's own passes."""
