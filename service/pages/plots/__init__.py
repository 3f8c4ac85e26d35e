"""The report's figures, drawn by matplotlib. The serving process never imports these modules."""
