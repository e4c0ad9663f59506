"""Copying live objects into nodes, without running any of the program's own code.

The debugger client sends these modules into the program that it debugs. So they import only
the standard library and each other, and run on Python 3.10.

Nothing here may call `isinstance`, `getattr`, `repr`, `hash` or `==` on the program's objects or
classes, since each of those can be overridden. Go through the built-in base type instead.
"""
