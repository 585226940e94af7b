"""From bags, folders and videos to frames, poses and places."""
