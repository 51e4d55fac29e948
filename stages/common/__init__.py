"""What more than one stage uses. No stage imports another."""
