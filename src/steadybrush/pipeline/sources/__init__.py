"""Video files, images, image sequences, cameras and streams, behind one `Source` protocol."""
