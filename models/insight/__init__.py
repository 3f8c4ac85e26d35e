"""What a trained model says about rows: explanations, slices and assessments."""
