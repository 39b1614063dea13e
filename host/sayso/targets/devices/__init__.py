"""A chip's core and memory layout, from its vendor's CMSIS pack or a manual specification."""

from sayso.targets.devices.catalogue import find_device, list_devices

__all__ = ["find_device", "list_devices"]
