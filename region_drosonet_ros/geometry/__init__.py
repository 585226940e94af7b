"""Landmarks: finding them again in another view, and the motion that they show."""
