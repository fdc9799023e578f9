from klaus.net.streams.sse import event_text

__all__ = ["event_text"]
