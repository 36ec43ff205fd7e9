"""The HTTP API, the LanguageTool protocol and the web page."""
