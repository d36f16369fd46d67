"""The methods that the public classes share, one file for each job. They check and delegate."""
