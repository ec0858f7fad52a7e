"""A search over network settings that can be stopped, resumed and spread over machines."""
