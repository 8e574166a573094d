"""Cinder's fake driver would copy an image to a device that does not exist."""
from cinder.tests import fake_driver


class NoCopy(fake_driver.FakeLoggingVolumeDriver):
    def copy_image_to_volume(self, *args, **kwargs):
        pass
