"""The part of XPath 1.0 that tests of XML and HTML need."""
