"""Predict which enterprises fall into tax arrears."""
