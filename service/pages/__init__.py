"""Pages for people. Importing this package loads neither jinja2 nor matplotlib."""

from service.pages.refusals import page_for_error

__all__ = ["page_for_error"]
