"""Every failure that followspot reports. The message is one line that names the cause."""


class FollowspotError(Exception):
    """The root of the tree; catch this to catch them all."""


class SourceError(FollowspotError):
    """A camera, stream, video or picture cannot be read."""


class ModelError(FollowspotError):
    """A model cannot be loaded, or cannot run on the provider that was asked for."""


class OutputError(FollowspotError):
    """A result cannot be written."""


class SettingsError(FollowspotError):
    """An option is out of range, or contradicts another."""


class ServiceError(FollowspotError):
    """A service cannot start, or lost another that it cannot do without."""


class DataError(FollowspotError):
    """Training pictures or their labels are wrong."""
