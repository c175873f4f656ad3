"""Which enterprises are predicted on which dates, and how they are split."""
