"""File readings: jurors search the repository, part by part, for debt that syntax cannot show."""
