"""Par and tim files, read as tempo2 reads them and barycentred with PINT."""
