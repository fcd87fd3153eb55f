"""Video files, images, recordings, the page and the virtual camera, behind one `Sink` protocol."""
