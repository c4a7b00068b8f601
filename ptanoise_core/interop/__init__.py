"""Other packages' models and file formats."""
