Pixel start
Pixel end
