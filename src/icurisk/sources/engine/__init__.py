"""The events engine: from any source's streams of raw events to partitions of stays."""

from icurisk.sources.engine.loading import Rule, load_events, window_hours
from icurisk.sources.engine.stream import Stream

__all__ = ["Rule", "Stream", "load_events", "window_hours"]
