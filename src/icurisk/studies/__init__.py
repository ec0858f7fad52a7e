"""Each paper's protocol, composed from the shared parts."""
