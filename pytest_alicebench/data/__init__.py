"""Files that users and publishers write: reading them, and downloading the public ones."""
