"""The estimate, interval and test of any contrast; joint tests; multiplicity; pooling."""
