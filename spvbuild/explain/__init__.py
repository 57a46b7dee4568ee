"""What a build did to one shader, why, and when."""
